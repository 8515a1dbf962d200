libcore_la_SOURCES += spml/unit.cpp
