package shop;

import static org.testng.Assert.assertEquals;

import org.testng.annotations.DataProvider;
import org.testng.annotations.Test;

public class CratesTest {
    @DataProvider
    public Object[][] orders() {
        return new Object[][] {{12, 1}, {13, 2}};
    }

    @Test(dataProvider = "orders")
    public void rounds(int bottles, int crates) {
        assertEquals(Crates.needed(bottles), crates);
    }

    @Test
    public void empty() {
        assertEquals(Crates.needed(0), 0);
    }
}
