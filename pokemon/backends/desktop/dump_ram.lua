-- For mGBA 0.10 and later: Tools > Scripting > File > Load script.
-- Copies work RAM to a file after every frame. The file is renamed into place, so it is whole.
local path = "{path}"
local partial = path .. ".partial"

callbacks:add("frame", function()
    local file = assert(io.open(partial, "wb"))
    file:write(emu:readRange(0xC000, 0x2000))
    file:close()
    if not os.rename(partial, path) then -- Windows will not rename over a file.
        os.remove(path)
        os.rename(partial, path)
    end
end)
console:log("Copying work RAM to " .. path)
