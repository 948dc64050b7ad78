libmuster_a_SOURCES += \
	launcher/usage/affinity.c launcher/usage/affinity.h \
	launcher/usage/backend.h \
	launcher/usage/cgroup.c \
	launcher/usage/energy.c launcher/usage/energy.h \
	launcher/usage/footprint.c launcher/usage/footprint.h \
	launcher/usage/frequency.c launcher/usage/frequency.h \
	launcher/usage/meter.c launcher/usage/meter.h \
	launcher/usage/pidmap.c launcher/usage/pidmap.h \
	launcher/usage/procfs.c \
	launcher/usage/reaper.c launcher/usage/reaper.h \
	launcher/usage/report.c launcher/usage/report.h \
	launcher/usage/speed.c launcher/usage/speed.h \
	launcher/usage/tracker.c launcher/usage/tracker.h

unit_tests += \
	tests/unit/affinity_test \
	tests/unit/energy_test \
	tests/unit/frequency_test \
	tests/unit/ledger_test \
	tests/unit/meter_test \
	tests/unit/report_test \
	tests/unit/tracker_test

EXTRA_DIST += docs/accounting.md tests/unit/children.h tests/unit/fake_sys.h \
	tests/unit/tracked_job.h
