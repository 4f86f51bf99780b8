# Builds into the current folder, with Debian's packages: make -f firmware/Makefile rig.hex harness
AVR ?= /usr/share/arduino/hardware/arduino/avr
SOURCES := $(dir $(lastword $(MAKEFILE_LIST)))
CORE := $(AVR)/cores/arduino
AVR_CC := avr-gcc -mmcu=atmega328p -DF_CPU=16000000L -Os -flto -I$(CORE) -I$(AVR)/variants/standard
CORE_CPP := $(patsubst %,$(CORE)/%.cpp,main abi Print HardwareSerial HardwareSerial0)

rig.hex: rig.elf
	avr-objcopy -O ihex -R .eeprom $< $@

rig.elf: $(SOURCES)rig/rig.ino hooks.o wiring.o wiring_digital.o wiring_analog.o
	$(AVR_CC) -std=gnu++11 -Wl,--gc-sections -x c++ $< -x none $(CORE_CPP) $(filter %.o,$^) -o $@

%.o: $(CORE)/%.c
	$(AVR_CC) -c $< -o $@

harness: $(SOURCES)harness.c
	$(CC) -O2 -Wall -I/usr/include/simavr $< -lsimavr -o $@
