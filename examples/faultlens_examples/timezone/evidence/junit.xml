<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testcase name="a plan bought in the middle of a month renews in the next" time="0.004086" classname="test"/>
	<testcase name="a plan bought on the first of a month renews in the next" time="0.003592" classname="test" failure="Expected values to be strictly equal:+ actual - expected+ '2025-03-01'- '2025-04-01'         ^">
		<failure type="testCodeFailure" message="Expected values to be strictly equal:+ actual - expected+ '2025-03-01'- '2025-04-01'         ^">
[Error [ERR_TEST_FAILURE]: Expected values to be strictly equal:
+ actual - expected

+ '2025-03-01'
- '2025-04-01'
         ^] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:
  + actual - expected
  
  + '2025-03-01'
  - '2025-04-01'
           ^
      at TestContext.&lt;anonymous> (file:///tmp/ci/billing/test/dates.test.js:10:10)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Test.processPendingSubtests (node:internal/test_runner/test:526:18)
      at Test.postRun (node:internal/test_runner/test:889:19)
      at Test.run (node:internal/test_runner/test:835:12)
      at async Test.processPendingSubtests (node:internal/test_runner/test:526:7) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: '2025-03-01',
    expected: '2025-04-01',
    operator: 'strictEqual'
  }
}
		</failure>
	</testcase>
	<testcase name="the notice names the plan and the day" time="0.006013" classname="test"/>
	<!-- tests 3 -->
	<!-- suites 0 -->
	<!-- pass 2 -->
	<!-- fail 1 -->
	<!-- cancelled 0 -->
	<!-- skipped 0 -->
	<!-- todo 0 -->
	<!-- duration_ms 692.74724 -->
</testsuites>
