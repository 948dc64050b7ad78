libmuster_a_SOURCES += \
	launcher/inspect/answer.c launcher/inspect/answer.h \
	launcher/inspect/autopsy.c launcher/inspect/autopsy.h \
	launcher/inspect/board.c launcher/inspect/board.h \
	launcher/inspect/calltree.c launcher/inspect/calltree.h \
	launcher/inspect/consoles.c launcher/inspect/consoles.h \
	launcher/inspect/debug.c \
	launcher/inspect/errand.c launcher/inspect/errand.h \
	launcher/inspect/gauge.c launcher/inspect/gauge.h \
	launcher/inspect/halts.c launcher/inspect/halts.h \
	launcher/inspect/inspector.c launcher/inspect/inspector.h \
	launcher/inspect/libdw.c launcher/inspect/libdw.h \
	launcher/inspect/machine.c launcher/inspect/machine.h \
	launcher/inspect/outposts.c launcher/inspect/outposts.h \
	launcher/inspect/porter.c launcher/inspect/porter.h \
	launcher/inspect/ps.c \
	launcher/inspect/reception.c launcher/inspect/reception.h \
	launcher/inspect/sampler.c launcher/inspect/sampler.h \
	launcher/inspect/screen.c launcher/inspect/screen.h \
	launcher/inspect/signal.c \
	launcher/inspect/stacks.c \
	launcher/inspect/subjects.c launcher/inspect/subjects.h \
	launcher/inspect/symbols.c launcher/inspect/symbols.h \
	launcher/inspect/top.c \
	launcher/inspect/unwind.c launcher/inspect/unwind.h \
	launcher/inspect/visit.c launcher/inspect/visit.h \
	launcher/inspect/vitals.c launcher/inspect/vitals.h \
	launcher/job/mpir.c launcher/job/mpir.h \
	launcher/job/vigil.c launcher/job/vigil.h

# Debuggers find these in a stripped program too.
muster_LDFLAGS = $(AM_LDFLAGS) '-Wl,--export-dynamic-symbol=MPIR_*'

dist_man_MANS += man/muster-inspect.1
more_tests += tests/inspect.bats tests/inspect_hosts.bats tests/inspect_cluster.bats
EXTRA_DIST += tests/inspect.bash bench/inspect.bash

unit_tests += tests/unit/inspect_test
tests_unit_inspect_test_SOURCES = tests/unit/inspect_test.c
