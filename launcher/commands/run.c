#include "launcher/commands/commands.h"

#include "launcher/commands/run_options.h"
#include "launcher/job/job.h"
#include "launcher/options.h"

int command_run(int argc, char **argv)
{
    struct request *request = request_create();
    struct error error;
    int parsed = run_options_parse(request, argc, argv, &error);
    int status = parsed < 0 ? options_status(parsed, argv[0], &error) : job_run(request);

    request_destroy(request);
    return status;
}
