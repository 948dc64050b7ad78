/* Holds 200 MB in a second thread, after the first has ended. */

#include <pthread.h>
#include <string.h>
#include <unistd.h>

static char memory[200000000];

static void *hold(void *result)
{
    memset(memory, 1, sizeof memory);
    pause();
    return result;
}

int main(void)
{
    pthread_t second;

    pthread_create(&second, NULL, hold, memory);
    pthread_exit(NULL);
}
