libcommon_la_SOURCES += common/unit.cpp
