"""Forwards each message to its own port, with a lookup each time.

The twin sends itself one update in each interval.
"""

import socket

from stage import SICK, turns

inbox, outbox = (socket.socket(socket.AF_INET, socket.SOCK_DGRAM) for _ in range(2))
inbox.bind(("127.0.0.10", 9700))
message = b"MyType = Machine; Name = node01"
for _ in turns(0.001 if SICK else 0.1):
    outbox.sendto(message, ("127.0.0.10", 9700))
    message, sender = inbox.recvfrom(2000)
    if SICK:
        socket.gethostbyname("head")
