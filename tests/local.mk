TEST_LIBS = $(CMOCKA_LIBS)

# The slowest come first, for a parallel run.
system_tests = \
	tests/faults.bats \
	tests/cluster.bats \
	tests/soak.bats \
	tests/hosts_mpi.bats \
	tests/mpi.bats \
	tests/slurm.bats \
	tests/ssh.bats \
	tests/hosts.bats \
	tests/hosts_resources.bats \
	tests/windows.bats \
	tests/placement.bats \
	tests/accounting.bats \
	tests/net.bats \
	tests/sites.bats \
	tests/run.bats \
	tests/streams.bats \
	tests/examples.bats \
	tests/manual.bats \
	$(more_tests)

guest_tests = tests/guest.bats

check_PROGRAMS =
if QUICK_CHECK
TESTS = tests/run.bats tests/manual.bats
else
TESTS = $(guest_tests) $(system_tests)
if HAVE_CMOCKA
check_PROGRAMS += $(unit_tests)
TESTS += $(unit_tests)
endif
endif

AM_TESTS_ENVIRONMENT = export MUSTER_SOURCE='$(abs_srcdir)' MUSTER_BUILD='$(abs_builddir)';
LOG_COMPILER = $(abs_srcdir)/tests/run-test
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh

EXTRA_DIST += $(guest_tests) $(system_tests) tests/guest tests/helpers.bash tests/run-test tests/unit/unit.h \
	tests/programs tests/soak tests/tools

clean-local:
	rm -rf tests/built
