libmuster_a_SOURCES += \
	launcher/label.c launcher/label.h \
	launcher/options.c launcher/options.h \
	launcher/pattern.c launcher/pattern.h \
	launcher/process.c launcher/process.h \
	launcher/protocol.h \
	launcher/commands/agent.c launcher/commands/agent.h \
	launcher/commands/alloc.c \
	launcher/commands/atlas.c launcher/commands/atlas.h \
	launcher/commands/chart.c launcher/commands/chart.h \
	launcher/commands/net.c launcher/commands/net.h \
	launcher/commands/net_adapters.c \
	launcher/commands/net_hosts.c launcher/commands/net_hosts.h \
	launcher/commands/net_limits.c \
	launcher/commands/node_options.c launcher/commands/node_options.h \
	launcher/commands/plan.c \
	launcher/commands/pool_options.c launcher/commands/pool_options.h \
	launcher/commands/run.c \
	launcher/commands/run_options.c launcher/commands/run_options.h \
	launcher/commands/commands.h \
	launcher/job/account.c launcher/job/account.h \
	launcher/job/admission.c launcher/job/admission.h \
	launcher/job/cards.c launcher/job/cards.h \
	launcher/job/describe.c launcher/job/describe.h \
	launcher/job/desk.c launcher/job/desk.h \
	launcher/job/ending.c launcher/job/ending.h \
	launcher/job/first.c launcher/job/first.h \
	launcher/job/fold.c launcher/job/fold.h \
	launcher/job/input.c launcher/job/input.h \
	launcher/job/job.c launcher/job/job.h \
	launcher/job/lateness.c launcher/job/lateness.h \
	launcher/job/lease.c launcher/job/lease.h \
	launcher/job/linkage.c launcher/job/linkage.h \
	launcher/job/meetings.c launcher/job/meetings.h \
	launcher/job/names.c launcher/job/names.h \
	launcher/job/nodes.c launcher/job/nodes.h \
	launcher/job/output.c launcher/job/output.h \
	launcher/job/signals.c launcher/job/signals.h \
	launcher/job/sink.c launcher/job/sink.h \
	launcher/job/sorter.c launcher/job/sorter.h \
	launcher/job/spawns.c launcher/job/spawns.h \
	launcher/job/stage.c launcher/job/stage.h \
	launcher/job/state.c launcher/job/state.h \
	launcher/job/survey.c launcher/job/survey.h \
	launcher/job/terminal.c launcher/job/terminal.h \
	launcher/job/tuning.c launcher/job/tuning.h \
	launcher/job/worlds.c launcher/job/worlds.h \
	launcher/tree/dial.c launcher/tree/dial.h \
	launcher/tree/gather.c launcher/tree/gather.h \
	launcher/tree/helper.c launcher/tree/helper.h \
	launcher/tree/mux.c launcher/tree/mux.h \
	launcher/tree/pulse.c launcher/tree/pulse.h \
	launcher/tree/relay.c launcher/tree/relay.h \
	launcher/tree/remote.c launcher/tree/remote.h \
	launcher/tree/roll.c launcher/tree/roll.h \
	launcher/tree/tree.c launcher/tree/tree.h \
	launcher/agent/agent.c launcher/agent/agent.h \
	launcher/agent/binding.c launcher/agent/binding.h \
	launcher/agent/company.c launcher/agent/company.h \
	launcher/agent/crew.c launcher/agent/crew.h \
	launcher/agent/doorway.c launcher/agent/doorway.h \
	launcher/agent/environment.c launcher/agent/environment.h \
	launcher/agent/executable.c launcher/agent/executable.h \
	launcher/agent/family.c launcher/agent/family.h \
	launcher/agent/feed.c launcher/agent/feed.h \
	launcher/agent/hints.c launcher/agent/hints.h \
	launcher/agent/hookup.c launcher/agent/hookup.h \
	launcher/agent/keeper.c launcher/agent/keeper.h \
	launcher/agent/node.c launcher/agent/node.h \
	launcher/agent/outlets.c launcher/agent/outlets.h \
	launcher/agent/plan.c launcher/agent/plan.h \
	launcher/agent/scratch.c launcher/agent/scratch.h \
	launcher/agent/segments.c launcher/agent/segments.h \
	launcher/agent/staging.c launcher/agent/staging.h \
	launcher/agent/stream.c launcher/agent/stream.h \
	launcher/agent/tenancy.c launcher/agent/tenancy.h \
	launcher/agent/wireup.c launcher/agent/wireup.h
