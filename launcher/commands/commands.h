/* The subcommands. Each gets its own name as argv[0], and returns an exit status. */
#pragma once

int command_run(int argc, char **argv);
int command_plan(int argc, char **argv);
int command_net(int argc, char **argv);
int command_alloc(int argc, char **argv);
int command_farm(int argc, char **argv);
int command_farm_worker(int argc, char **argv);
int command_agent(int argc, char **argv);
int command_node(int argc, char **argv);
int command_pool(int argc, char **argv);
int command_batch(int argc, char **argv);
int command_queue(int argc, char **argv);
int command_wait(int argc, char **argv);
int command_cancel(int argc, char **argv);
int command_nodes(int argc, char **argv);
int command_reserve(int argc, char **argv);
int command_acct(int argc, char **argv);
int command_ps(int argc, char **argv);
int command_top(int argc, char **argv);
int command_stacks(int argc, char **argv);
int command_debug(int argc, char **argv);
int command_signal(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_env(int argc, char **argv);
