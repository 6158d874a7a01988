"""What a test machine runs as aws. See aws_server.py."""

import _socket
import marshal
import posix
import sys

server = _socket.socket(_socket.AF_UNIX)
server.connect(sys.argv[1])
arguments = [word.encode(errors="surrogateescape") for word in sys.argv[2:]]
request = marshal.dumps((arguments, posix.environ, posix.getcwd()))
streams = b"".join(number.to_bytes(4, sys.byteorder) for number in range(3))
server.sendmsg([b"%08d" % len(request)], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
server.sendall(request)
sys.exit((server.recv(1) or b"\1")[0])
