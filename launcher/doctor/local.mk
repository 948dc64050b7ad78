libmuster_a_SOURCES += \
	launcher/doctor/check_host.c \
	launcher/doctor/check_program.c \
	launcher/doctor/checks.h \
	launcher/doctor/command.c \
	launcher/doctor/comparison.c launcher/doctor/comparison.h \
	launcher/doctor/doctor.c launcher/doctor/doctor.h \
	launcher/doctor/examiner.c launcher/doctor/examiner.h \
	launcher/doctor/finding.c launcher/doctor/finding.h \
	launcher/doctor/mesh.c launcher/doctor/mesh.h \
	launcher/doctor/passage.c launcher/doctor/passage.h \
	launcher/doctor/prober.c launcher/doctor/prober.h \
	launcher/doctor/protocol.h \
	launcher/doctor/remedy.c launcher/doctor/remedy.h \
	launcher/doctor/skew.c launcher/doctor/skew.h \
	launcher/doctor/verdict.c launcher/doctor/verdict.h \
	launcher/doctor/visit.c launcher/doctor/visit.h

dist_man_MANS += man/muster-doctor.1
more_tests += tests/doctor.bats tests/doctor_hosts.bats tests/doctor_sites.bats
EXTRA_DIST += tests/doctor.bash

unit_tests += tests/unit/doctor_test
tests_unit_doctor_test_SOURCES = tests/unit/doctor_test.c
