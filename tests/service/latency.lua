-- For wrk: each connection posts a file, pauses for 10 to 30 ms and repeats. At the end it prints
-- the requests a second, the median and 99th percentile in milliseconds, and the errors.
--   wrk -s latency.lua URL -- BODY-FILE
function init(args)
  wrk.method = "POST"
  wrk.body = assert(io.open(args[1], "rb")):read("*a")
end

-- A fixed pause would fall into step with the quota's period.
function delay()
  return math.random(10, 30)
end

function done(summary, latency)
  local errors = 0
  for _, count in pairs(summary.errors) do errors = errors + count end
  print(string.format("%.0f %.2f %.2f %d", summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000, errors))
end
