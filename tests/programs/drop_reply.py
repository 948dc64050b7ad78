"""drop_reply.py PORT HOST: relays a local port to that port of a test host. The first caller that
sends a long request gets no reply: its link is closed in place of that."""
import select
import socket
import sys
import threading

port, host = int(sys.argv[1]), sys.argv[2]
dropped = threading.Event()


def relay(caller):
    sent = 0
    with caller, socket.create_connection((host, port)) as server:
        while True:
            source = select.select([caller, server], [], [])[0][0]
            data = source.recv(1 << 16)
            if not data:
                return
            if source is caller:
                sent += len(data)
            elif sent > 10000 and not dropped.is_set():
                dropped.set()
                print("dropped", flush=True)
                return
            (server if source is caller else caller).sendall(data)


listener = socket.create_server(("127.0.0.1", port))
print("ready", flush=True)
while True:
    threading.Thread(target=relay, args=(listener.accept()[0],), daemon=True).start()
