libmuster_a_SOURCES += \
	alloc/allotment.c alloc/allotment.h \
	alloc/bell.c alloc/bell.h \
	alloc/card.c alloc/card.h \
	alloc/convention.c alloc/convention.h \
	alloc/demand.c alloc/demand.h \
	alloc/hardware.c alloc/hardware.h \
	alloc/hostfile.c alloc/hostfile.h \
	alloc/hosts.c alloc/hosts.h \
	alloc/layout.c alloc/layout.h \
	alloc/ledger.c alloc/ledger.h \
	alloc/request.c alloc/request.h \
	alloc/roster.c alloc/roster.h \
	alloc/saved_plan.c alloc/saved_plan.h \
	alloc/site.c alloc/site.h \
	alloc/slots.c alloc/slots.h
