bin_PROGRAMS += musterd
musterd_SOURCES = \
	pool/access.c pool/access.h \
	pool/admission.c pool/admission.h \
	pool/batch.c pool/batch.h \
	pool/bookings.c pool/bookings.h \
	pool/cancel.c pool/cancel.h \
	pool/client.c pool/client.h \
	pool/closing.c pool/closing.h \
	pool/course.c pool/course.h \
	pool/dependency.c pool/dependency.h \
	pool/doors.c pool/doors.h \
	pool/entitlement.c pool/entitlement.h \
	pool/filter.c pool/filter.h \
	pool/folder.c pool/folder.h \
	pool/holders.c pool/holders.h \
	pool/id.c pool/id.h \
	pool/job.c pool/job.h \
	pool/jobs.c pool/jobs.h \
	pool/journal.c pool/journal.h \
	pool/listings.c pool/listings.h \
	pool/log.c pool/log.h \
	pool/manager.c pool/manager.h \
	pool/member.c pool/member.h \
	pool/members.c pool/members.h \
	pool/outcome.c pool/outcome.h \
	pool/people.c pool/people.h \
	pool/portal.c pool/portal.h \
	pool/progress.c pool/progress.h \
	pool/reach.c pool/reach.h \
	pool/recovery.c pool/recovery.h \
	pool/requests.c pool/requests.h \
	pool/schema.c pool/schema.h \
	pool/scripts.c pool/scripts.h \
	pool/server.c pool/server.h \
	pool/store.c pool/store.h \
	pool/tasks.c pool/tasks.h \
	pool/tether.c pool/tether.h \
	pool/turns.c pool/turns.h \
	pool/usage.c pool/usage.h \
	pool/waits.c pool/waits.h \
	pool/main.c pool/state.h
musterd_LDADD = libschedule.a $(muster_LDADD) $(SQLITE_LIBS) $(INIH_LIBS) -lm

unit_tests += \
	tests/unit/dependency_test \
	tests/unit/store_test \
	tests/unit/tasks_test

tests_unit_dependency_test_SOURCES = tests/unit/dependency_test.c pool/dependency.c pool/id.c
tests_unit_store_test_SOURCES = tests/unit/store_test.c pool/id.c pool/schema.c pool/scripts.c \
	pool/store.c
tests_unit_store_test_LDADD = $(LDADD) $(SQLITE_LIBS)
tests_unit_tasks_test_SOURCES = tests/unit/tasks_test.c pool/tasks.c

EXTRA_DIST += tests/schemas

more_tests += tests/pool_recovery.bats tests/pool_slurm.bats
