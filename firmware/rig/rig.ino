// The rig's Arduino Uno. ../PROTOCOL.md says what it does, and docs/rig.md how it is wired.
#include <Arduino.h>
#include <avr/sleep.h>
#include <avr/wdt.h>
#include <util/crc16.h>

const uint8_t VERSION = 1;

const uint8_t SENSOR_PIN = 2, BUTTON_PIN = 4, FEED_PIN = 5, SORT_PIN = 6;
const uint8_t FIRST_GATE_PIN = 8, FIRST_LIGHT_PIN = A0;
const uint8_t GATES = 4, LIGHTS = 4, GOOD_GATE = 1;

// Set these to your servos' travel: good, too large, too small, thread defect.
const uint16_t SHUT_US[GATES] = {1000, 1000, 1000, 1000};
const uint16_t OPEN_US[GATES] = {2000, 2000, 2000, 2000};

const uint16_t SILENCE_MS = 2000, DEBOUNCE_MS = 10, MAX_ROLL_MS = 2000, MAX_TRAVEL_MS = 30000;
const uint8_t MAX_LINE = 40, MAX_ARGUMENTS = 3;

// From RESET on, the board is halted.
enum State : uint8_t { IDLE, FEEDING, HELD, ROLLING, CARRYING, RESET, STOPPED, SILENCE, BUTTON, JAM };
const char *const STATES[] = {"idle",  "feeding", "held",    "rolling", "carrying",
                              "reset", "stopped", "silence", "button", "jam"};
const char DONE[] = "ok", BAD[] = "bad", REFUSED[] = "refused";

State state = RESET;
uint8_t lights, feedSpeed, sortSpeed, delivered, strays;
volatile uint8_t gate;
bool sensor, button;
uint32_t heardAt, movedAt;
uint16_t moveMs;

// Servos. Timer 1 gives each a 5 ms slot, so each gets a pulse every 20 ms whatever the loop is doing.

uint8_t slot;

ISR(TIMER1_COMPA_vect) {
  slot = (slot + 1) % GATES;
  PORTB |= 1 << slot;  // Pins 8 to 11.
  OCR1B = TCNT1 + 2 * constrain(gate == slot + 1 ? OPEN_US[slot] : SHUT_US[slot], 500, 2500);
}

ISR(TIMER1_COMPB_vect) { PORTB &= 0xF0; }

// The line

void enter(uint8_t next, uint8_t feed, uint8_t sort, uint8_t open, uint16_t ms) {
  state = State(next);
  feedSpeed = feed;
  sortSpeed = sort;
  gate = open;
  moveMs = ms;
  movedAt = millis();
}

void rest(uint8_t next) { enter(next, 0, 0, 0, 0); }

bool halted() { return state >= RESET; }

// A second part has reached the sensor before the first has left the belt. Both ride to the end.
void noteStray() {
  if (strays < 255) strays++;
  if (state == CARRYING) enter(CARRYING, 0, sortSpeed, 0, moveMs);
}

void sense() {
  static uint32_t agreedAt;
  button = digitalRead(BUTTON_PIN) == HIGH;  // It is normally closed, so a broken wire also stops the line.
  if ((digitalRead(SENSOR_PIN) == LOW) == sensor) {
    agreedAt = millis();
  } else if (millis() - agreedAt >= DEBOUNCE_MS) {
    agreedAt = millis();
    sensor = !sensor;
    if (sensor && state >= HELD && state <= CARRYING) noteStray();
  }
}

void advance() {
  if (millis() - heardAt > SILENCE_MS) {
    lights = 0;
    if (!halted()) rest(SILENCE);
  }
  if (button && !halted()) rest(BUTTON);
  if (state == FEEDING && sensor) rest(HELD);
  if (millis() - movedAt < moveMs) return;
  if (state == ROLLING) rest(HELD);
  if (state == CARRYING) {
    delivered = sensor ? 0 : gate;
    rest(sensor ? JAM : IDLE);
  }
}

void drive() {
  analogWrite(FEED_PIN, feedSpeed);
  analogWrite(SORT_PIN, sortSpeed);
  for (uint8_t strip = 0; strip < LIGHTS; strip++) digitalWrite(FIRST_LIGHT_PIN + strip, lights >> strip & 1);
}

// Commands. Each is handed arguments that are within its bounds, and says whether the state allowed it.

bool doStatus(const uint16_t *) { return true; }

bool doLight(const uint16_t *mask) {
  lights = *mask;
  return true;
}

bool doStop(const uint16_t *) {
  if (!halted()) rest(STOPPED);
  return true;
}

bool doArm(const uint16_t *) {
  if (halted() && !button) rest(IDLE);
  return !button;
}

bool doSet(const uint16_t *a) {
  if (state != IDLE || (a[2] == GOOD_GATE && (a[0] || a[1]))) return false;
  enter(IDLE, a[0], a[1], a[2], 0);
  return true;
}

bool doFeed(const uint16_t *a) {
  if (state != IDLE) return false;
  strays = delivered = 0;
  enter(FEEDING, a[0], a[1], 0, 0);
  return true;
}

bool doRoll(const uint16_t *a) {
  if (state != HELD) return false;
  enter(ROLLING, 0, a[0], 0, a[1]);
  return true;
}

bool doSort(const uint16_t *a) {
  if (state != HELD && (state != IDLE || a[0])) return false;
  delivered = 0;
  enter(CARRYING, 0, a[1], strays ? 0 : a[0], a[2]);
  return true;
}

const struct {
  const char *name;
  bool (*act)(const uint16_t *);
  uint8_t count;
  uint16_t most[MAX_ARGUMENTS];
} COMMANDS[] = {
    {"STATUS", doStatus, 0, {}},
    {"LIGHT", doLight, 1, {(1 << LIGHTS) - 1}},
    {"STOP", doStop, 0, {}},
    {"ARM", doArm, 0, {}},
    {"SET", doSet, 3, {255, 255, GATES}},
    {"FEED", doFeed, 2, {255, 255}},
    {"ROLL", doRoll, 2, {255, MAX_ROLL_MS}},
    {"SORT", doSort, 3, {GATES, 255, MAX_TRAVEL_MS}},
};

// The protocol

uint16_t checksum(const char *text) {
  uint16_t crc = 0xFFFF;
  while (*text) crc = _crc_xmodem_update(crc, *text++);
  return crc;
}

// A word of one to five digits, or else -1.
int32_t number(const char *word) {
  size_t length = word ? strlen(word) : 0;
  return length && length <= 5 && strspn(word, "0123456789") == length ? atol(word) : -1;
}

const char *obey(char *words) {
  const char *name = strsep(&words, " ");
  for (const auto &command : COMMANDS) {
    if (!name || strcmp(name, command.name)) continue;
    uint16_t arguments[MAX_ARGUMENTS];
    for (uint8_t i = 0; i < command.count; i++) {
      int32_t value = number(strsep(&words, " "));
      if (value < 0 || value > command.most[i]) return BAD;
      arguments[i] = value;
    }
    return words ? BAD : command.act(arguments) ? DONE : REFUSED;
  }
  return BAD;
}

void reply(uint16_t sequence, const char *result) {
  char line[64];
  int length = sprintf(line, "%u %s %u %s %u %u %u %u %u %u %u %u", sequence, result, VERSION, STATES[state], lights,
                       feedSpeed, sortSpeed, gate, sensor, button, delivered, strays);
  length += sprintf(line + length, "*%04X\n", checksum(line));
  if (Serial.availableForWrite() >= length) Serial.write(line, length);  // Or else writing would block.
}

void hear(char *line) {
  static int32_t lastSequence = -1;
  static uint16_t lastChecksum;
  static const char *result;
  char *given = line;
  char *words = strsep(&given, "*"), expected[5];
  uint16_t crc = checksum(words);
  sprintf(expected, "%04X", crc);
  int32_t sequence = number(strsep(&words, " "));
  if (!given || strcmp(given, expected) || sequence < 0 || sequence > 0xFFFF) return;
  heardAt = millis();
  if (sequence != lastSequence || crc != lastChecksum) result = obey(words);
  lastSequence = sequence;
  lastChecksum = crc;
  advance();
  reply(sequence, result);
}

void listen() {
  static char line[MAX_LINE + 1];
  static uint8_t length;
  static bool spoiled;
  int letter = Serial.read();
  if (letter == '\n' || letter == '\r') {
    line[length] = 0;
    if (length && !spoiled) hear(line);
    length = spoiled = 0;
  } else if (letter >= ' ' && letter <= '~' && length < MAX_LINE) {
    line[length++] = letter;
  } else if (letter >= 0) {
    spoiled = true;
  }
}

void setup() {
  wdt_enable(WDTO_250MS);
  pinMode(SENSOR_PIN, INPUT_PULLUP);
  pinMode(BUTTON_PIN, INPUT_PULLUP);
  for (uint8_t i = 0; i < GATES; i++) pinMode(FIRST_GATE_PIN + i, OUTPUT);
  for (uint8_t i = 0; i < LIGHTS; i++) pinMode(FIRST_LIGHT_PIN + i, OUTPUT);
  TCCR1A = 0;
  OCR1A = 9999;                      // 5 ms,
  TCCR1B = _BV(WGM12) | _BV(CS11);  // in ticks of 0.5 us.
  TIMSK1 = _BV(OCIE1A) | _BV(OCIE1B);
  Serial.begin(115200);
}

void loop() {
  wdt_reset();
  sense();
  advance();
  listen();
  drive();
  if (!Serial.available()) sleep_mode();  // Until a byte comes, or the next millisecond.
}
