// Dates are days of the calendar, written as 2025-03-31.

export function firstOfNextMonth(day) {
  const date = new Date(day);
  const first = new Date(Date.UTC(date.getFullYear(), date.getMonth() + 1, 1));
  return first.toISOString().slice(0, 10);
}
