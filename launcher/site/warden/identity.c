#include "launcher/site/warden/identity.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/keyctl.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/env.h"
#include "base/memory.h"
#include "launcher/protocol.h"

int identity_find(struct identity *identity, uid_t uid, struct error *error)
{
    const struct passwd *user = getpwuid(uid);

    *identity = (struct identity){uid};
    if (!user)
        return error_set(error, "it has no user with the id %u", uid);
    identity->gid = user->pw_gid;
    identity->name = xstrdup(user->pw_name);
    strv_add_all(&identity->env, environ);
    env_set(&identity->env, "HOME", "%s", user->pw_dir);
    env_set(&identity->env, "USER", "%s", identity->name);
    env_set(&identity->env, "LOGNAME", "%s", identity->name);
    identity->group_count = 64;
    do
        identity->groups =
            xreallocarray(identity->groups, (size_t)identity->group_count, sizeof(gid_t));
    while (getgrouplist(identity->name, identity->gid, identity->groups, &identity->group_count) <
           0);
    return 0;
}

void identity_release(struct identity *identity)
{
    free(identity->groups);
    free(identity->name);
    strv_release(&identity->env);
}

/* A session keyring passes through setuid(), and opens its keys to all who have it. The new one
 * counts against root's quota. Where the call is barred, so are keys. */
static bool leave_keyring(void)
{
    return syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL) >= 0 || errno == ENOSYS ||
           errno == EPERM;
}

/* `log` becomes its stderr. Nothing else that root has opened goes along. */
void identity_become(const struct identity *identity, char *const *argv, int link, int log)
{
    int null = open("/dev/null", O_RDWR);
    sigset_t none;

    sigemptyset(&none);
    if (dup2(link, STDIN_FILENO) >= 0 && dup2(null, STDOUT_FILENO) >= 0 &&
        dup2(log < 0 ? null : log, STDERR_FILENO) >= 0 &&
        syscall(SYS_close_range, 3, ~0U, 0) == 0 && setsid() >= 0 && leave_keyring() &&
        setgroups((size_t)identity->group_count, identity->groups) == 0 &&
        setresgid(identity->gid, identity->gid, identity->gid) == 0 &&
        setresuid(identity->uid, identity->uid, identity->uid) == 0 &&
        sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execve(argv[0], argv, identity->env.items);
    dprintf(STDERR_FILENO, "muster-warden: cannot run %s as %s: %m\n", argv[0], identity->name);
    _exit(STATUS_ERROR);
}
