noinst_LIBRARIES += libschedule.a
libschedule_a_SOURCES = \
	pool/schedule/backlog.c \
	pool/schedule/backlog.h \
	pool/schedule/cluster.c \
	pool/schedule/cluster.h \
	pool/schedule/config.c \
	pool/schedule/config.h \
	pool/schedule/dispatch.c \
	pool/schedule/fit.c \
	pool/schedule/fit.h \
	pool/schedule/kind.c \
	pool/schedule/kind.h \
	pool/schedule/lease.c \
	pool/schedule/lease.h \
	pool/schedule/list.c \
	pool/schedule/list.h \
	pool/schedule/need.c \
	pool/schedule/need.h \
	pool/schedule/node.c \
	pool/schedule/node.h \
	pool/schedule/outlook.c \
	pool/schedule/party.c \
	pool/schedule/party.h \
	pool/schedule/pick.c \
	pool/schedule/pick.h \
	pool/schedule/plan.c \
	pool/schedule/plan.h \
	pool/schedule/quota.c \
	pool/schedule/quota.h \
	pool/schedule/ranking.c \
	pool/schedule/ranking.h \
	pool/schedule/reason.c \
	pool/schedule/reason.h \
	pool/schedule/reservation.c \
	pool/schedule/scheduler.c \
	pool/schedule/scheduler.h \
	pool/schedule/search.c \
	pool/schedule/search.h \
	pool/schedule/settings.c \
	pool/schedule/settings.h \
	pool/schedule/state.c \
	pool/schedule/state.h \
	pool/schedule/stock.c \
	pool/schedule/stock.h \
	pool/schedule/tally.c \
	pool/schedule/tally.h

dist_man_MANS += man/muster-pool.ini.5

SCHEDULE_LDADD = libschedule.a $(LDADD) $(INIH_LIBS) -lm

unit_tests += tests/unit/config_test tests/unit/scheduler_test tests/unit/scheduler_random_test
tests_unit_config_test_SOURCES = tests/unit/config_test.c tests/unit/made_pool.h
tests_unit_config_test_LDADD = $(SCHEDULE_LDADD)
tests_unit_scheduler_test_SOURCES = tests/unit/scheduler_test.c tests/unit/made_pool.h
tests_unit_scheduler_test_LDADD = $(SCHEDULE_LDADD)
tests_unit_scheduler_random_test_SOURCES = tests/unit/scheduler_random_test.c tests/unit/made_pool.h
tests_unit_scheduler_random_test_LDADD = $(SCHEDULE_LDADD)

EXTRA_PROGRAMS += bench/replay
bench_replay_SOURCES = bench/replay.c
bench_replay_LDADD = $(SCHEDULE_LDADD)
MOSTLYCLEANFILES = bench/replay$(EXEEXT)
