package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.*;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PriceTest {
    @ParameterizedTest
    @CsvSource({"0,200", "10,180"})
    void discounts(int percent, int expected) {
        assertEquals(expected, Price.net(200, percent));
    }

    @Test
    @DisplayName("labels in cents, café or not")
    void labels() {
        assertEquals("5 cents", Price.label(5));
    }

    @Test
    @Disabled
    void later() {}

    @Nested
    class Free {
        @Test
        void costsNothing() {
            assertEquals(0, Price.net(200, 100));
        }
    }
}
