noinst_LIBRARIES += libschedule.a
libschedule_a_SOURCES = \
	pool/schedule/config.h \
	pool/schedule/scheduler.h
