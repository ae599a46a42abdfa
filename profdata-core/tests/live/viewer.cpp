// A small Tracy viewer, built with the client's own protocol headers. It connects to a port on
// loopback, reads up to the zone text "done", and prints the events and then the plots.
#include <arpa/inet.h>
#include <unistd.h>

#include <cstring>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "common/TracyProtocol.hpp"
#include "common/TracyQueue.hpp"
#include "common/tracy_lz4.cpp"

using namespace tracy;

static int client, unanswered;

static void receive(void *into, size_t size) {
    if (recv(client, into, size, MSG_WAITALL) != ssize_t(size)) exit(2);
}

template <class T> static T receive() {
    T value;
    receive(&value, sizeof value);
    return value;
}

static void ask(ServerQuery type, uint64_t pointer) {
    ServerQueryPacket query{type, pointer, 0};
    send(client, &query, sizeof query, 0);
    unanswered++;
}

static std::string take_text(const char *&at) {
    uint16_t size;
    memcpy(&size, at, sizeof size);
    at += sizeof size + size;
    return std::string(at - size, size);
}

int main(int, char **arguments) {
    alarm(20);
    sockaddr_in address{AF_INET, htons(atoi(arguments[1])), {htonl(INADDR_LOOPBACK)}};
    client = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(client, (sockaddr *)&address, sizeof address)) return 1;
    uint32_t version = ProtocolVersion;
    send(client, HandshakeShibboleth, HandshakeShibbolethSize, 0);
    send(client, &version, sizeof version, 0);
    if (receive<HandshakeStatus>() != HandshakeWelcome) return 1;
    receive<WelcomeMessage>();
    receive<OnDemandPayloadMessage>();

    std::vector<std::pair<QueueItem, std::string>> events;
    std::vector<QueueSourceLocation> locations; // one for each beginning, in order
    std::map<uint64_t, std::string> names;
    std::string text, history;
    std::vector<char> packed(LZ4Size), frame(TargetFrameSize);
    for (bool is_done = false; !is_done || unanswered;) {
        auto packed_size = receive<lz4sz_t>();
        receive(packed.data(), packed_size);
        int size = LZ4_decompress_safe_usingDict(packed.data(), frame.data(), packed_size,
                                                 frame.size(), history.data(), history.size());
        if (size < 0) return 3;
        history.append(frame.data(), size);
        for (const char *at = frame.data(); at < frame.data() + size;) {
            QueueItem item;
            memcpy(&item, at, QueueDataSize[uint8_t(*at)]);
            at += QueueDataSize[item.hdr.idx];
            auto type = item.hdr.type;
            if (type >= QueueType::StringData) {
                names[uint64_t(item.stringTransfer.ptr)] = take_text(at);
                unanswered--;
            } else if (type == QueueType::SingleStringData || type == QueueType::SecondStringData) {
                text = take_text(at);
            } else if (type == QueueType::SourceLocation) {
                locations.push_back(item.srcloc);
                ask(ServerQueryString, item.srcloc.name);
                ask(ServerQueryString, item.srcloc.file);
                unanswered--;
            } else {
                if (type == QueueType::ZoneBegin) ask(ServerQuerySourceLocation, item.zoneBegin.srcloc);
                if (type == QueueType::FiberEnter) ask(ServerQueryFiberName, item.fiberEnter.fiber);
                if (type == QueueType::PlotDataInt) ask(ServerQueryPlotName, item.plotDataInt.name);
                is_done |= type == QueueType::ZoneText && text == "done";
                events.push_back({item, text});
            }
        }
    }

    auto location = locations.begin();
    for (auto &[item, note] : events) {
        auto type = item.hdr.type;
        if (type == QueueType::ZoneBegin) {
            auto [name, file] = std::pair{+location->name, +location->file};
            std::cout << "begin " << names[name] << '\t' << names[file] << '\t' << +location->line
                      << '\t' << (location->r << 16 | location->g << 8 | location->b) << '\n';
            location++;
        }
        if (type == QueueType::ZoneEnd) std::cout << "end\n";
        if (type == QueueType::ZoneText) std::cout << "text " << note << '\n';
        if (type == QueueType::FiberEnter) std::cout << "enter " << names[+item.fiberEnter.fiber] << '\n';
        if (type == QueueType::FiberLeave) std::cout << "leave\n";
    }
    for (auto &[item, note] : events)
        if (item.hdr.type == QueueType::PlotDataInt)
            std::cout << "plot " << names[+item.plotDataInt.name] << ' ' << +item.plotDataInt.val << '\n';
}
