// Runs the compiled sketch in simavr, in step with whoever writes to standard input: harness rig.elf
//
// In:  MS SENSOR BUTTON HANG :BYTES    Set the inputs, send these bytes (in hex) and run for so long.
// Out: pins LIGHTS FEED SORT US US US US :BYTES    The outputs afterwards, and the bytes that the board sent.
#include <avr_ioport.h>
#include <avr_uart.h>
#include <sim_avr.h>
#include <sim_elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CYCLES_PER_US = 16, SENSOR_BIT = 2, BUTTON_BIT = 4, ROOM = 1 << 16 };
enum { PORTC = 0x28, PORTD = 0x2B, TCCR0A = 0x44, OCR0A = 0x47, OCR0B = 0x48 };

static avr_t *avr;
static avr_cycle_count_t rose_at[4];
static unsigned pulse_us[4], sent_count, paused;
static uint8_t sent[ROOM], waiting[ROOM];
static uint16_t waiting_from, waiting_to;

static void on_servo(avr_irq_t *irq, uint32_t high, void *unused) {
  if (high == irq->value) return;
  if (high) rose_at[irq->irq] = avr->cycle;
  else pulse_us[irq->irq] = (avr->cycle - rose_at[irq->irq]) / CYCLES_PER_US;
}

static void on_byte(avr_irq_t *irq, uint32_t byte, void *unused) { sent[sent_count++ % ROOM] = byte; }
static void on_flow(avr_irq_t *irq, uint32_t value, void *unused) { paused = irq->irq == UART_IRQ_OUT_XOFF; }
static void no_sleep(avr_t *avr, avr_cycle_count_t cycles) {}
static avr_irq_t *uart(int line) { return avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), line); }
static avr_irq_t *pin(char port, int bit) { return avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ(port), bit); }

// A raised IRQ alone does not hold a pin against its pull-up.
static void set_inputs(int sensor, int button) {
  avr_ioport_external_t levels = {
      .name = 'D', .mask = 1 << SENSOR_BIT | 1 << BUTTON_BIT, .value = !sensor << SENSOR_BIT | button << BUTTON_BIT};
  avr_ioctl(avr, AVR_IOCTL_IOPORT_SET_EXTERNAL('D'), &levels);
  avr_raise_irq(pin('D', SENSOR_BIT), !sensor);
  avr_raise_irq(pin('D', BUTTON_BIT), button);
}

// At 0 and 255, analogWrite leaves the timer and sets the pin itself.
static int duty(int bit, int timer_bit, int compare) {
  return avr->data[TCCR0A] >> timer_bit & 1 ? avr->data[compare] : 255 * (avr->data[PORTD] >> bit & 1);
}

// Jump to an endless loop, as a fault in the sketch would.
static void hang(void) {
  avr->pc = avr->flashend - 1023;
  memcpy(avr->flash + avr->pc, "\xFF\xCF", 2);
}

static void run(unsigned ms) {
  static avr_cycle_count_t until;
  for (until += ms * 1000ull * CYCLES_PER_US; avr->cycle < until;) {
    if (waiting_from != waiting_to && !paused) avr_raise_irq(uart(UART_IRQ_INPUT), waiting[waiting_from++]);
    if (avr_run(avr) == cpu_Crashed) exit(1);
  }
}

static void start(const char *elf) {
  static elf_firmware_t firmware;
  uint32_t no_echo = 0;
  if (elf_read_firmware(elf, &firmware)) exit(1);
  firmware.frequency = CYCLES_PER_US * 1000000;
  avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  avr_load_firmware(avr, &firmware);
  avr->sleep = no_sleep;
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_echo);
  avr_irq_register_notify(uart(UART_IRQ_OUTPUT), on_byte, NULL);
  avr_irq_register_notify(uart(UART_IRQ_OUT_XON), on_flow, NULL);
  avr_irq_register_notify(uart(UART_IRQ_OUT_XOFF), on_flow, NULL);
  for (int gate = 0; gate < 4; gate++) avr_irq_register_notify(pin('B', gate), on_servo, NULL);
}

int main(int count, char **arguments) {
  static char line[ROOM];
  unsigned ms, sensor, button, hangs, byte;
  start(arguments[1]);
  while (fgets(line, ROOM, stdin) && sscanf(line, "%u %u %u %u", &ms, &sensor, &button, &hangs) == 4) {
    for (char *hex = strchr(line, ':') + 1; sscanf(hex, "%2x", &byte) == 1; hex += 2) waiting[waiting_to++] = byte;
    set_inputs(sensor, button);
    if (hangs) hang();
    run(ms);
    printf("pins %d %d %d %u %u %u %u :", avr->data[PORTC] & 15, duty(5, 5, OCR0B), duty(6, 7, OCR0A), pulse_us[0],
           pulse_us[1], pulse_us[2], pulse_us[3]);
    for (unsigned i = 0; i < sent_count && i < ROOM; i++) printf("%02x", sent[i]);
    sent_count = 0;
    puts("");
    fflush(stdout);
  }
}
