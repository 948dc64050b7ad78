/* The part of `muster doctor` that runs on each host, below a keeper. */
#pragma once

#include "launcher/agent/keeper.h"

keeper_ward_fn examiner_run;
