libmuster_a_SOURCES += \
	launcher/doctor/placeholder.c
