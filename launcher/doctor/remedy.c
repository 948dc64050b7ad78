#include "launcher/doctor/remedy.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/process.h"
#include "launcher/tree/roll.h"

#define HOST FINDING_HOST
#define NAME_IT "correct the name, or add it to DNS or /etc/hosts"

/* The first whose sign is in the reason applies. The login goes between `fix` and any `rest`. */
static const struct remedy {
    const char *sign;
    const char *check;
    const char *fix;
    const char *rest;
} remedies[] = {
    {"need the same version", "version", "install this version of Muster there, at the same path"},
    {"error while loading shared", "version", "install the libraries that Muster needs there"},
    {"' not found (required by", "version", "build Muster on the host with the oldest libraries"},
    {"in /dev/shm", "shm", "remove old files from /dev/shm there"},
    {"has changed and you", "reach", "if the new key is right, run 'ssh-keygen -R " HOST "'"},
    {"Host key verification", "reach", "run 'ssh ", " true' once, and confirm its key"},
    {"Permission denied (", "reach", "run 'ssh-copy-id ", "', or 'ssh-add' for a locked key"},
    {"resolve hostname", "reach", NAME_IT},
    {"cannot look up", "reach", NAME_IT},
    {"a terminal", "reach", "take -t out of the remote shell's options"},
    {"cannot connect to its agent", "reach",
     "have its firewall accept TCP from this machine, on net.ipv4.ip_local_port_range"},
    {"Connection refused", "reach", "start sshd there, as with 'systemctl start ssh'"},
    {"cannot run ", "reach", "install that remote shell here, or name another with --rsh"},
    {"", "reach"},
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

/* For a reason that has no remedy of its own. The caller frees the result. */
static char *suggest_trial(const json_t *reach, const char *login, const char *muster)
{
    enum site_kind site = (enum site_kind)wire_int(reach, "site");
    struct strv words = {0};

    if (site != SITE_NONE)
        return xasprintf("see that Muster is there as %s, and that %s can start a task there",
                         muster, roll_program(site));
    if (!json_object_get(reach, "rsh"))
        return xstrdup("see what 'muster nodes' says; " REMEDY_WITHOUT_POOL " examines it");
    wire_to_strv(json_object_get(reach, "rsh"), &words);
    char *rsh = strv_join(&words, " ");
    char *trial = xasprintf(
        "see that it is up, and that '%s %s true' returns at once, without a question", rsh, login);
    free(rsh);
    strv_release(&words);
    return trial;
}

void remedy_add(json_t *dossier, const json_t *reach, const char *why)
{
    const struct remedy *remedy = remedies;
    const char *user = wire_name(dossier, "user");
    char *login = xasprintf("%s%s" HOST, user, *user ? "@" : "");
    char *text = hide_name(why, wire_name(dossier, "name"));
    char *muster = process_own_path();
    char *trial = suggest_trial(reach, login, muster);

    while (!strstr(why, remedy->sign))
        remedy++;
    if (!remedy->fix && strstr(why, muster)) {
        finding_fix(finding_add(dossier, FINDING_PROBLEM, "version", "cannot run Muster: %s", text),
                    "install Muster there as %s, or launch with --stage", muster);
    } else {
        json_t *finding = finding_add(dossier, FINDING_PROBLEM, remedy->check, "%s", text);

        if (remedy->fix)
            finding_fix(finding, "%s%s%s", remedy->fix, remedy->rest ? login : "",
                        remedy->rest ? remedy->rest : "");
        else
            finding_fix(finding, "%s%s", trial,
                        strstr(why, " within ") ? "; --timeout gives it longer" : "");
    }
    free(trial);
    free(muster);
    free(text);
    free(login);
}
