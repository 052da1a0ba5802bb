"""How much input is taken. docs/offline.md says what happens past each limit."""

MIB = 1 << 20

LONGEST_LINE = MIB
LONGEST_ARGUMENTS = 32 << 10  # of one call, after its strings have been shortened
LONGEST_STRING = 4096
LONGEST_NAME = 1000  # of a tar's member
LONGEST_ROW = 8192  # of a listing or a configuration file
MOST_PENDING = 50_000  # calls that have begun and not returned
MOST_FRAMES = 64
MOST_LISTED = 200_000  # descriptor rows over all inputs
MOST_NESTING = 6  # compression, archives and mail within each other
MOST_FILES = 100_000  # in folders and archives
LARGEST_MAIL = 16 * MIB
MOST_IN_MEMORY = 64 * MIB  # a zip from a pipe, the held members of a tar
MOST_OPEN = 400  # files of one -ff set at a time
FREE_EXPANSION = 64 * MIB  # compressed input may give this much,
MOST_EXPANSION = 200  # and this many times its own size on top
HOPELESS_LINES = 20_000  # in a row and not understood, after which a file is given up
SMALLEST_SOUGHT = 4 * MIB  # log in which --since seeks
MOST_COUNTED = 256 * MIB  # that it passes over and still counts the lines of
MOST_NAMED = 3  # files in one message
MOST_PROSE = 500  # lines in one file; more is some program's output
