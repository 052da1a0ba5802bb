"""A name server for the victims: it knows one name, under any suffix that ends its search."""

import socket

KNOWN = b"\x05known\x07example\x03org\x00"
ADDRESS = b"\xc0\x0c\x00\x01\x00\x01\x00\x00\x00\x3c\x00\x04\x7f\x00\x00\x0b"


def listening():
    server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    server.bind(("127.0.0.53", 53))
    return server


def answer(server):
    query, client = server.recvfrom(512)
    question = query[12 : query.index(b"\0", 12) + 5]
    if question.startswith(KNOWN):
        reply = b"\x81\x80\0\1\0\1\0\0\0\0" + question + ADDRESS
    else:
        reply = b"\x81\x83\0\1\0\0\0\0\0\0" + question
    server.sendto(query[:2] + reply, client)
