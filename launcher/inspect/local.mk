libmuster_a_SOURCES += \
	launcher/inspect/placeholder.c
