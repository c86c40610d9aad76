// From fixed-width units to UTF-8.

template <class Unit>
char* transcode(const Unit* units, size_t count, char* out) {
    u32 surrogates = 0;
    for (; count >= kUnitsAtOnce; count -= kUnitsAtOnce, units += kUnitsAtOnce) {
        out = transcode_some(units, out, surrogates);
    }
    Unit tail[kUnitsAtOnce] = {};
    std::copy_n(units, count, tail);
    out = transcode_some(tail, out, surrogates) - (kUnitsAtOnce - count);
    return surrogates ? nullptr : out;
}
