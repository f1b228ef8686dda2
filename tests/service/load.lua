-- For one wrk thread: posts a file until the server has closed every connection with an answer,
-- then prints how many answers there were, and how many were not the expected one.
--   wrk -t 1 -c N -s load.lua URL -- N BODY-FILE EXPECTED-FILE
local open, expected
local answers, wrong = 0, 0

function init(args)
  open = tonumber(args[1])
  wrk.method = "POST"
  wrk.body = assert(io.open(args[2], "rb")):read("*a")
  expected = assert(io.open(args[3], "rb")):read("*a")
end

function response(status, headers, body)
  answers = answers + 1
  if status ~= 200 or body ~= expected then wrong = wrong + 1 end
  if headers["Connection"] == "close" then open = open - 1 end
  if open == 0 then
    print(string.format("%d answers, %d wrong", answers, wrong))
    os.exit(0)
  end
end
