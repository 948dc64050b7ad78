libmuster_a_SOURCES += \
	launcher/pool/link.c launcher/pool/link.h \
	launcher/pool/route.c launcher/pool/route.h \
	launcher/pool/commands/acct.c \
	launcher/pool/commands/batch.c \
	launcher/pool/commands/batch_options.c launcher/pool/commands/batch_options.h \
	launcher/pool/commands/cancel.c \
	launcher/pool/commands/cell.c launcher/pool/commands/cell.h \
	launcher/pool/commands/client.c launcher/pool/commands/client.h \
	launcher/pool/commands/filter.c launcher/pool/commands/filter.h \
	launcher/pool/commands/listing.c launcher/pool/commands/listing.h \
	launcher/pool/commands/moment.c launcher/pool/commands/moment.h \
	launcher/pool/commands/nodes.c \
	launcher/pool/commands/pool.c launcher/pool/commands/pool.h \
	launcher/pool/commands/pool_bridge.c \
	launcher/pool/commands/pool_start.c \
	launcher/pool/commands/queue.c \
	launcher/pool/commands/reserve.c \
	launcher/pool/commands/script.c launcher/pool/commands/script.h \
	launcher/pool/commands/starter.c launcher/pool/commands/starter.h \
	launcher/pool/commands/survey.c launcher/pool/commands/survey.h \
	launcher/pool/commands/totals.c launcher/pool/commands/totals.h \
	launcher/pool/commands/wait.c launcher/pool/commands/wait.h \
	launcher/pool/commands/whereabouts.c launcher/pool/commands/whereabouts.h

dist_man_MANS += man/muster-pool.1

unit_tests += tests/unit/commands_test
tests_unit_commands_test_SOURCES = tests/unit/commands_test.c

more_tests += tests/pool.bats tests/pool_hosts.bats
EXTRA_DIST += tests/pool.bash
