// Regular expressions, containers, streams and an exception, over libstdc++: another for `verify`.
#include <algorithm>
#include <iostream>
#include <map>
#include <regex>
#include <sstream>
#include <stdexcept>

static int number(const std::string &text)
{
    try {
        return std::stoi(text);
    } catch (const std::invalid_argument &) {
        return -1;
    }
}

int main() // NOLINT(bugprone-exception-escape)
{
    const std::regex setting("([a-z]+)=(\\w+)");
    std::istringstream input("width=640 height=480 name=plumb depth=24");
    std::map<std::string, int> settings;
    std::smatch match;

    for (std::string word; input >> word;)
        if (std::regex_match(word, match, setting))
            settings[match[1]] = number(match[2]);

    std::vector<std::pair<std::string, int>> sorted(settings.begin(), settings.end());
    std::sort(sorted.begin(), sorted.end(), [](auto &a, auto &b) { return a.second < b.second; });
    for (auto &[name, value] : sorted)
        std::cout << name << ' ' << value / 7.0 << '\n';
    return sorted.size() != 4;
}
