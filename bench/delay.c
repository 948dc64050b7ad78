/* delay MILLISECONDS HOSTS: a switch for the test hosts that holds every packet back.
 *
 * Host nK must have a TAP device `slow0` whose hardware address ends in the byte K: see with-delay.
 * It prints a line once it is attached to all, and runs until it is killed.
 */

#include <fcntl.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include <linux/if_tun.h>

#include "base/memory.h"
#include "base/quantity.h"
#include "base/queue.h"

enum {
    MOST_HOSTS = 250,
    NANOSECONDS = 1000000000
};

struct packet {
    long long due;
    int from;
    size_t size;
    unsigned char bytes[ETHER_MAX_LEN];
};

static long long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (long long)time.tv_sec * NANOSECONDS + time.tv_nsec;
}

/* Leaves this process in the host's network namespace. */
static int attach(int host, struct error *error)
{
    struct ifreq request = {.ifr_name = "slow0", .ifr_flags = IFF_TAP | IFF_NO_PI};
    char path[32];

    snprintf(path, sizeof path, "/run/netns/n%d", host);
    int network = open(path, O_RDONLY);
    if (network < 0 || setns(network, CLONE_NEWNET) < 0)
        return error_system(error, "cannot enter %s", path);
    close(network);
    int tap = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
    if (tap < 0 || ioctl(tap, TUNSETIFF, &request) < 0)
        return error_system(error, "cannot attach to slow0 of n%d", host);
    return tap;
}

static void take_packets(int tap, int from, long long delay, struct queue *held)
{
    for (;;) {
        struct packet *packet = xmalloc(sizeof *packet);
        ssize_t size = read(tap, packet->bytes, sizeof packet->bytes);

        if (size < ETHER_HDR_LEN) {
            free(packet);
            return;
        }
        packet->due = now() + delay;
        packet->from = from;
        packet->size = (size_t)size;
        queue_push(held, packet);
    }
}

static void forward(const struct packet *packet, const struct pollfd *taps, int hosts)
{
    bool is_for_all = packet->bytes[0] & 1;

    for (int to = 0; to < hosts; to++)
        if ((is_for_all ? to != packet->from : to + 1 == packet->bytes[ETHER_ADDR_LEN - 1]) &&
            write(taps[to].fd, packet->bytes, packet->size) < 0)
            perror("delay: a packet is lost");
}

static void relay(struct pollfd *taps, int hosts, long long delay)
{
    for (struct queue held = {0};;) {
        struct packet *first = queue_at(&held, 0);
        long long wait = first ? first->due - now() : NANOSECONDS;

        if (wait <= 0) {
            forward(first, taps, hosts);
            free(queue_pop(&held));
            continue;
        }
        ppoll(taps, (nfds_t)hosts, &(struct timespec){wait / NANOSECONDS, wait % NANOSECONDS},
              NULL);
        for (int from = 0; from < hosts; from++)
            if (taps[from].revents)
                take_packets(taps[from].fd, from, delay, &held);
    }
}

int main(int argc, char **argv)
{
    struct error error = {"usage: delay MILLISECONDS HOSTS"};
    struct pollfd taps[MOST_HOSTS];
    int milliseconds = 0;
    int hosts = 0;
    bool ready = argc == 3 && quantity_parse_int(argv[1], 0, 1000, &milliseconds, &error) == 0 &&
                 quantity_parse_int(argv[2], 1, MOST_HOSTS, &hosts, &error) == 0;

    for (int i = 0; ready && i < hosts; i++) {
        taps[i] = (struct pollfd){attach(i + 1, &error), POLLIN};
        ready = taps[i].fd >= 0;
    }
    if (!ready) {
        fprintf(stderr, "delay: %s\n", error.text);
        return 1;
    }
    puts("ready");
    fflush(stdout);
    relay(taps, hosts, milliseconds * 1000000LL);
}
