libmuster_a_SOURCES += \
	pmix-server/foreign.c pmix-server/foreign.h \
	pmix-server/gate.c pmix-server/gate.h \
	pmix-server/infos.c pmix-server/infos.h \
	pmix-server/library.c pmix-server/library.h \
	pmix-server/mailbox.c pmix-server/mailbox.h \
	pmix-server/namespace.c pmix-server/namespace.h \
	pmix-server/pmi_server.c pmix-server/pmi_server.h \
	pmix-server/pmi_spawn.c pmix-server/pmi_spawn.h \
	pmix-server/pmi_wire.c pmix-server/pmi_wire.h \
	pmix-server/service.c pmix-server/service.h \
	pmix-server/translate.c pmix-server/translate.h \
	pmix-server/upcall.c pmix-server/upcall.h \
	pmix-server/world.c pmix-server/world.h \
	pmix-server/exchange.h
