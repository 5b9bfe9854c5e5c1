package parking;

import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class TariffTest {
    @Test
    public void aShortStopIsFree() {
        assertEquals(0, Tariff.fee(15));
    }

    @Test
    public void aStartedHourCountsInFull() {
        assertEquals(500, Tariff.fee(61));
    }

    @Test
    public void twoHoursSharpAreTwoHours() {
        assertEquals(500, Tariff.fee(120));
    }
}
