/* Runs a farm's lines on one node, each on the first free seat. See protocol.h. */
#pragma once

#include "launcher/agent/keeper.h"

keeper_ward_fn worker_run;
