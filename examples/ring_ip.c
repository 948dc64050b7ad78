/* Passes a token round a ring over ip windows, with nothing but the network table.
 *
 *     cc ring_ip.c -o ring_ip -ljansson
 *     muster run -n 4 --network=ip ./ring_ip
 */

#include <endian.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/time.h>

#include "ring.h"

/* The next rank's window is listening already, even if that rank has not started. */
static void send_token(const struct ring *ring, uint64_t token)
{
    struct ring_message message = {htobe64(ring->key), htobe64(token)};
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct addrinfo *peer;
    char port[16];

    snprintf(port, sizeof port, "%d", ring_number(ring->next, "port"));
    if (getaddrinfo(ring_text(ring->next, "address"), port, &hints, &peer) != 0)
        errx(1, "the next rank's row has a bad address");
    int fd = socket(peer->ai_family, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, peer->ai_addr, peer->ai_addrlen) < 0 ||
        send(fd, &message, sizeof message, MSG_NOSIGNAL) != sizeof message)
        err(1, "rank %d cannot reach the next", ring->rank);
    close(fd);
    freeaddrinfo(peer);
}

/* Anybody can call a window, so callers who are silent or lack the job key are turned away. */
static uint64_t receive_token(const struct ring *ring, int window)
{
    for (;;) {
        struct timeval patience = {.tv_sec = 2};
        struct ring_message message;
        int fd = accept(window, NULL, NULL);

        if (fd < 0)
            err(1, "rank %d cannot accept on its window", ring->rank);
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
        ssize_t got = recv(fd, &message, sizeof message, MSG_WAITALL);
        close(fd);
        if (got == sizeof message && be64toh(message.key) == ring->key)
            return be64toh(message.value);
        warnx("rank %d turned away a caller without the job key", ring->rank);
    }
}

int main(void)
{
    struct ring ring = ring_join();
    int window = (int)strtol(ring_variable("MUSTER_WINDOW_FDS"), NULL, 10); /* the first table's */

    if (ring.rank == 0)
        send_token(&ring, 1);
    uint64_t token = receive_token(&ring, window);
    if (ring.rank != 0)
        send_token(&ring, token + 1);
    return ring_leave(&ring, token);
}
