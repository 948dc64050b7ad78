#!/bin/sh
# A wrapper as they were written for POE. After eval "$(muster env)":
#   poe.sh TASKS PROGRAM [ARGS]
# It uses host.list where there is one, and leaves the hosts that it had in hosts.used.

export MP_PROCS="$1"
export MP_LABELIO=yes
export MP_STDOUTMODE=ordered
export MP_SAVEHOSTFILE=hosts.used
export MP_EAGER_LIMIT=65536
shift
exec poe "$@" -stdinmode none
