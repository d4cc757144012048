-- For wrk: sends the prepared requests in a file over and over, each time under a new delivery id.
local heads, tails, sent, prefix = {}, {}, 0, ""

function init(args)
  prefix = args[2]
  for head, tail in io.open(args[1], "rb"):read("*a"):gmatch("(.-)%z(.-)%z") do
    heads[#heads + 1], tails[#tails + 1] = head, tail
  end
end

function request()
  sent = sent + 1
  local place = sent % #heads + 1
  return heads[place] .. prefix .. sent .. tails[place]
end
