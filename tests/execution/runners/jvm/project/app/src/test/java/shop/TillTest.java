package shop;

import static org.junit.Assert.assertEquals;

import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

@RunWith(Parameterized.class)
public class TillTest {
    @Parameterized.Parameter public int percent;

    @Parameterized.Parameters
    public static Object[] percents() {
        return new Object[] {0, 50};
    }

    @Test
    public void totals() {
        assertEquals(200 - 2 * percent, Till.total(2, percent));
    }

    @Test
    public void startsEmpty() {
        assertEquals(0, Till.total(0, 0));
    }
}
