"""What a PLC does with a station, for five parts: `python plc.py [PORT]`. It needs pymodbus."""

import sys
import time

from pymodbus.client import ModbusTcpClient

PART_ID, TAKEN_ID = 0, 1
#: Longer than the recipe's deadline. A part with no result by then is rejected too.
PATIENCE = 1.0
VERDICTS = {1: "OK", 2: "NG", 3: "NG, not judged"}


def inspect(station: ModbusTcpClient, part: int) -> str:
    station.write_register(PART_ID, part)
    end = time.monotonic() + PATIENCE
    while time.monotonic() < end:
        result, verdict = station.read_input_registers(2, count=2).registers
        # Each result is taken, also one for a part that is long gone.
        if result:
            station.write_register(TAKEN_ID, result)
        if result == part:
            return VERDICTS[verdict]
        time.sleep(0.002)
    return "NG, no result"


def main() -> None:
    port = int(sys.argv[1]) if sys.argv[1:] else 5020
    with ModbusTcpClient("127.0.0.1", port=port) as station:
        station.write_register(PART_ID, 0)
        for part in range(1, 6):
            while not station.read_input_registers(1).registers[0]:
                time.sleep(0.01)
            print(f"part {part}: {inspect(station, part)}")


if __name__ == "__main__":
    main()
