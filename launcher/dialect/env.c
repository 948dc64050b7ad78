/* muster env */

#include <string.h>

#include "base/shell.h"
#include "launcher/commands/commands.h"
#include "launcher/dialect/links.h"
#include "launcher/options.h"
#include "launcher/protocol.h"

struct env_options {
    bool for_csh;
    bool only_folder;
};

OPTION_SWITCH(set_csh, env_options, for_csh, true)
OPTION_SWITCH(set_folder, env_options, only_folder, true)

static const struct option_table table = {
    "eval \"$(muster env)\"",
    "Prints the shell command after which srun, sbatch, mpirun, poe and the like are Muster's.",
    (const struct option_row[]){
        {"csh", 0, NULL, "write it for csh and tcsh", set_csh},
        {"folder", 0, NULL, "print only the folder of the links", set_folder},
        {0},
    },
};

int command_env(int argc, char **argv)
{
    struct env_options options = {0};

    struct error error;
    int word = options_parse(&table, argc, argv, &options, &error);

    if (word >= 0 && word < argc)
        word = error_set(&error, "'%s' is too much", argv[word]);
    if (word < 0)
        return options_status(word, argv[0], &error);
    char *folder = links_folder();
    if (!folder) {
        fputs("muster: the links in libexec/muster/compat are not installed\n", stderr);
        return STATUS_ERROR;
    }
    char *quoted = shell_quote(folder);
    if (options.only_folder)
        puts(folder);
    else
        printf(options.for_csh ? "setenv PATH %s:\"$PATH\"\n" : "export PATH=%s:\"$PATH\"\n",
               quoted);
    free(quoted);
    free(folder);
    return 0;
}
