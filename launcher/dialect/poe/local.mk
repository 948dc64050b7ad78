libmuster_a_SOURCES += \
	launcher/dialect/poe/placeholder.c
