-- Runs N passes of a loop on a small stack machine; gives its accumulator.
local code = {
  { op = "load", name = "acc" }, { op = "push", value = 31 }, { op = "mul" }, { op = "load", name = "i" }, { op = "add" },
  { op = "push", value = 1000003 }, { op = "mod" }, { op = "store", name = "acc" }, { op = "load", name = "i" },
  { op = "push", value = -1 }, { op = "add" }, { op = "store", name = "i" }, { op = "load", name = "i" },
  { op = "jump_if", value = 0 },
}
local function main(n)
  local vars, stack, top, pc = { acc = 1, i = n }, {}, 0, 0
  while pc < #code do
    pc = pc + 1
    local step = code[pc]
    if step.op == "push" then
      top = top + 1
      stack[top] = step.value
    elseif step.op == "load" then
      top = top + 1
      stack[top] = vars[step.name]
    elseif step.op == "store" then
      vars[step.name], top = stack[top], top - 1
    elseif step.op == "jump_if" then
      pc, top = stack[top] ~= 0 and step.value or pc, top - 1
    else
      local a, b = stack[top - 1], stack[top]
      top = top - 1
      stack[top] = step.op == "add" and a + b or step.op == "mul" and a * b or a % b
    end
  end
  return vars.acc
end
print(main(tonumber(arg[1])))
