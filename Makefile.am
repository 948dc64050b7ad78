AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) $(DEPENDENCY_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -fno-strict-aliasing -Wall -Wextra -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes -Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
LDADD = libmuster.a $(PMIX_LIBS) $(HWLOC_LIBS) $(JANSSON_LIBS) $(EV_LIBS)

bin_PROGRAMS = muster
muster_SOURCES = launcher/main.c

noinst_LIBRARIES = libmuster.a
libmuster_a_SOURCES = \
	base/buffer.c base/buffer.h \
	base/channel.c base/channel.h \
	base/env.c base/env.h \
	base/error.c base/error.h \
	base/file.c base/file.h \
	base/frame.c base/frame.h \
	base/hostrange.c base/hostrange.h \
	base/memory.c base/memory.h \
	base/quantity.c base/quantity.h \
	base/queue.c base/queue.h \
	base/rankmap.c base/rankmap.h \
	base/strv.c base/strv.h \
	base/token.c base/token.h \
	base/wire.c base/wire.h \
	topo/placement.c topo/placement.h \
	topo/topology.c topo/topology.h \
	rdma/fabric.c rdma/fabric.h \
	rdma/interfaces.c rdma/interfaces.h \
	alloc/hostfile.c alloc/hostfile.h \
	alloc/hosts.c alloc/hosts.h \
	alloc/layout.c alloc/layout.h \
	alloc/request.c alloc/request.h \
	alloc/site.c alloc/site.h \
	pmix-server/foreign.c pmix-server/foreign.h \
	pmix-server/gate.c pmix-server/gate.h \
	pmix-server/infos.c pmix-server/infos.h \
	pmix-server/mailbox.c pmix-server/mailbox.h \
	pmix-server/namespace.c pmix-server/namespace.h \
	pmix-server/pmi_server.c pmix-server/pmi_server.h \
	pmix-server/pmi_spawn.c pmix-server/pmi_spawn.h \
	pmix-server/pmi_wire.c pmix-server/pmi_wire.h \
	pmix-server/service.c pmix-server/service.h \
	pmix-server/translate.c pmix-server/translate.h \
	pmix-server/upcall.c pmix-server/upcall.h \
	pmix-server/world.c pmix-server/world.h \
	pmix-server/exchange.h \
	launcher/label.c launcher/label.h \
	launcher/options.c launcher/options.h \
	launcher/pattern.c launcher/pattern.h \
	launcher/process.c launcher/process.h \
	launcher/protocol.h \
	launcher/commands/agent.c \
	launcher/commands/run.c \
	launcher/commands/run_options.c launcher/commands/run_options.h \
	launcher/commands/commands.h \
	launcher/job/describe.c launcher/job/describe.h \
	launcher/job/desk.c launcher/job/desk.h \
	launcher/job/ending.c launcher/job/ending.h \
	launcher/job/first.c launcher/job/first.h \
	launcher/job/input.c launcher/job/input.h \
	launcher/job/job.c launcher/job/job.h \
	launcher/job/lateness.c launcher/job/lateness.h \
	launcher/job/linkage.c launcher/job/linkage.h \
	launcher/job/meetings.c launcher/job/meetings.h \
	launcher/job/names.c launcher/job/names.h \
	launcher/job/nodes.c launcher/job/nodes.h \
	launcher/job/output.c launcher/job/output.h \
	launcher/job/signals.c launcher/job/signals.h \
	launcher/job/sink.c launcher/job/sink.h \
	launcher/job/spawns.c launcher/job/spawns.h \
	launcher/job/stage.c launcher/job/stage.h \
	launcher/job/state.c launcher/job/state.h \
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
	launcher/agent/crew.c launcher/agent/crew.h \
	launcher/agent/doorway.c launcher/agent/doorway.h \
	launcher/agent/environment.c launcher/agent/environment.h \
	launcher/agent/family.c launcher/agent/family.h \
	launcher/agent/feed.c launcher/agent/feed.h \
	launcher/agent/hints.c launcher/agent/hints.h \
	launcher/agent/keeper.c launcher/agent/keeper.h \
	launcher/agent/node.c launcher/agent/node.h \
	launcher/agent/outlets.c launcher/agent/outlets.h \
	launcher/agent/plan.c launcher/agent/plan.h \
	launcher/agent/scratch.c launcher/agent/scratch.h \
	launcher/agent/segments.c launcher/agent/segments.h \
	launcher/agent/staging.c launcher/agent/staging.h \
	launcher/agent/stream.c launcher/agent/stream.h \
	launcher/agent/wireup.c launcher/agent/wireup.h
