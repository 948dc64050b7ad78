libmuster_a_SOURCES += \
	alloc/hostfile.c alloc/hostfile.h \
	alloc/hosts.c alloc/hosts.h \
	alloc/layout.c alloc/layout.h \
	alloc/request.c alloc/request.h \
	alloc/site.c alloc/site.h
