# Compiles one file of C++ that instantiates many templates.
cat >words.cpp <<'END'
#include <iostream>
#include <map>
#include <regex>

int main()
{
    std::map<std::string, int> counts;
    std::regex word("[a-z]+");
    for (std::string line; std::getline(std::cin, line);)
        for (std::sregex_iterator at(line.begin(), line.end(), word), end; at != end; ++at)
            counts[at->str()]++;
    std::cout << counts.size() << '\n';
}
END
g++ -std=c++17 -O2 -o words words.cpp
./words <words.cpp
