#include "launcher/doctor/remedy.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/doctor/finding.h"
#include "launcher/process.h"

#define HOST FINDING_HOST
#define NAME_IT "correct the name, or add it to DNS or /etc/hosts"

/* The first whose sign is in the reason applies. */
static const struct remedy {
    const char *sign;
    const char *check;
    const char *fix;
} remedies[] = {
    {"need the same version", "version", "install this version of Muster there, at the same path"},
    {"error while loading shared", "version", "install the libraries that Muster needs there"},
    {"' not found (required by", "version", "build Muster on the host with the oldest libraries"},
    {"in /dev/shm", "shm", "remove old files from /dev/shm there"},
    {"has changed and you", "reach", "if the new key is right, run 'ssh-keygen -R " HOST "'"},
    {"Host key verification", "reach", "run 'ssh " HOST " true' once, and confirm its key"},
    {"Permission denied (", "reach",
     "run 'ssh-copy-id " HOST "', or 'ssh-add' for a key with a passphrase"},
    {"resolve hostname", "reach", NAME_IT},
    {"cannot look up", "reach", NAME_IT},
    {"a terminal", "reach", "take -t out of the remote shell's options"},
    {"cannot connect to its agent", "reach",
     "have its firewall accept TCP from this machine, on net.ipv4.ip_local_port_range"},
    {"Connection refused", "reach", "start sshd there, as with 'systemctl start ssh'"},
    {"cannot run ", "reach", "install that remote shell here, or name another with --rsh"},
    {"within", "reach",
     "see that it is up and that no login script waits: 'time ssh " HOST
     " true'; --timeout gives it longer"},
    {"", "reach", "see that it is up, and that 'ssh " HOST " true' works without a question"},
};

static bool is_in_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '-' || letter == '_' || letter == '/';
}

/* The caller frees the result. */
static char *hide_name(const char *text, const char *name)
{
    struct buffer hidden = {0};
    size_t length = strlen(name);

    for (const char *at = text; *at;) {
        bool is_name = length > 0 && strncasecmp(at, name, length) == 0 &&
                       !is_in_name(at[length]) && (at == text || !is_in_name(at[-1]));

        buffer_append(&hidden, is_name ? HOST : at, 1);
        at += is_name ? length : 1;
    }
    return buffer_take(&hidden);
}

void remedy_add(json_t *dossier, const char *why)
{
    const struct remedy *remedy = remedies;
    char *text = hide_name(why, wire_name(dossier, "name"));
    char *muster = process_own_path();

    while (!strstr(why, remedy->sign))
        remedy++;
    if (!*remedy->sign && strstr(why, muster))
        finding_fix(finding_add(dossier, FINDING_PROBLEM, "version", "cannot run Muster: %s", text),
                    "install Muster there as %s, or launch with --stage", muster);
    else
        finding_fix(finding_add(dossier, FINDING_PROBLEM, remedy->check, "%s%s",
                                strcmp(remedy->check, "reach") == 0 ? "no contact: " : "", text),
                    "%s", remedy->fix);
    free(muster);
    free(text);
}
