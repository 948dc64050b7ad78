libmuster_a_SOURCES += \
	launcher/node/blueprint.c launcher/node/blueprint.h \
	launcher/node/bridge.c launcher/node/bridge.h \
	launcher/node/callers.c launcher/node/callers.h \
	launcher/node/command.c \
	launcher/node/daemon.c launcher/node/daemon.h \
	launcher/node/door.c launcher/node/door.h \
	launcher/node/grant.c launcher/node/grant.h \
	launcher/node/inventory.c launcher/node/inventory.h \
	launcher/node/listener.c launcher/node/listener.h \
	launcher/node/runner.c launcher/node/runner.h \
	launcher/node/script.c launcher/node/script.h \
	launcher/node/shelf.c launcher/node/shelf.h \
	launcher/node/staff.c launcher/node/staff.h \
	launcher/node/task.c launcher/node/task.h \
	launcher/node/workplace.c launcher/node/workplace.h

unit_tests += \
	tests/unit/node_daemon_test \
	tests/unit/node_job_test

EXTRA_DIST += tests/unit/played_pool.h
